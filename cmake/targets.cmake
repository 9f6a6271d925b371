# The kinds of target that gpuvet is made of.

set(GPUVET_EMPTY_SOURCE "${PROJECT_BINARY_DIR}/generated/empty.cpp")
file(CONFIGURE OUTPUT "${GPUVET_EMPTY_SOURCE}" CONTENT "")

# Gives a target the project's settings, and compiles its sources as one translation unit.
function(gpuvet_folder_settings target)
  target_link_libraries(${target} PUBLIC gpuvet_options)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GPUVET_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The libraries share a precompiled header, which one of these targets owns.
foreach(owner IN ITEMS gpuvet_precompiled gpuvet_precompiled_unoptimised)
  add_library(${owner} OBJECT EXCLUDE_FROM_ALL "${GPUVET_EMPTY_SOURCE}")
  target_link_libraries(${owner} PRIVATE gpuvet_options)
  target_precompile_headers(${owner} PRIVATE cmake/precompiled.hpp)
  set_target_properties(${owner} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
target_compile_options(gpuvet_precompiled_unoptimised PRIVATE -O0)

# gpuvet_library(FOLDER [USES FOLDER...] [FLAGS FLAG...]): src/FOLDER, less any main.cpp, as
# gpuvet_FOLDER.
function(gpuvet_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;FLAGS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources)
    set(sources "${GPUVET_EMPTY_SOURCE}")
  endif()
  add_library(gpuvet_${folder} STATIC ${sources})
  gpuvet_folder_settings(gpuvet_${folder})
  # GCC cannot use the precompiled header under other flags than it was made with.
  if(arg_FLAGS)
    target_compile_options(gpuvet_${folder} PRIVATE ${arg_FLAGS})
  elseif(folder IN_LIST unoptimised_folders)
    target_compile_options(gpuvet_${folder} PRIVATE -O0)
    target_precompile_headers(gpuvet_${folder} REUSE_FROM gpuvet_precompiled_unoptimised)
  else()
    target_precompile_headers(gpuvet_${folder} REUSE_FROM gpuvet_precompiled)
  endif()
  list(TRANSFORM arg_USES PREPEND gpuvet_)
  target_link_libraries(gpuvet_${folder} PUBLIC ${arg_USES})
  # A library's objects need only the headers of those it uses, so it can be built alone.
  set_target_properties(gpuvet_${folder} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
endfunction()

# gpuvet_program(NAME [EXCLUDE_FROM_ALL] SOURCE...): bin/NAME.
function(gpuvet_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE gpuvet_options)
endfunction()

# gpuvet_embed(TARGET FUNCTION FILES FILE... [BUILD TEXT]): defines a function of
# model/embedded.hpp that returns these files, and with BUILD also kernel_build().
function(gpuvet_embed target function)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" BUILD FILES)
  set(script "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
  set(output "${PROJECT_BINARY_DIR}/generated/${function}.cpp")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DFUNCTION=${function}" "-DFILES=${arg_FILES}"
            "-DBUILD=${arg_BUILD}" "-DOUTPUT=${output}" -P "${script}"
    DEPENDS ${arg_FILES} "${script}"
    COMMENT "Embedding ${function}" VERBATIM)
  # A target of its own, so that no other source waits for the files to be made.
  add_library(${target}_embedded STATIC "${output}")
  target_link_libraries(${target}_embedded PRIVATE gpuvet_options)
  target_compile_options(${target}_embedded PRIVATE -w)
  target_link_libraries(${target} INTERFACE ${target}_embedded)
endfunction()

add_executable(toml-to-json cmake/toml_to_json.cpp)
target_include_directories(toml-to-json SYSTEM PRIVATE "${tomlplusplus_INCLUDE_DIR}")
target_compile_options(toml-to-json PRIVATE -O0)
target_link_options(toml-to-json PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(toml-to-json PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/generated")

# gpuvet_embed_toml(TARGET FUNCTION FILE...): as gpuvet_embed, with each TOML file turned into JSON.
function(gpuvet_embed_toml target function)
  set(folder "${PROJECT_BINARY_DIR}/generated/${function}")
  file(MAKE_DIRECTORY "${folder}")
  foreach(source IN LISTS ARGN)
    cmake_path(GET source FILENAME name)
    add_custom_command(OUTPUT "${folder}/${name}.json" COMMAND toml-to-json "${source}" "${folder}/${name}.json"
      DEPENDS toml-to-json "${source}" COMMENT "Reading ${name}" VERBATIM)
    list(APPEND tables "${folder}/${name}.json")
  endforeach()
  gpuvet_embed(${target} ${function} FILES ${tables})
endfunction()

# bench/NAME.cpp or bench/NAME.cu as bin/gpuvet-bench-NAME, built by the `bench` target.
function(gpuvet_benchmark source)
  cmake_path(GET source STEM stem)
  set(name gpuvet-bench-${stem})
  if(source MATCHES "\\.cpp$")
    gpuvet_program(${name} EXCLUDE_FROM_ALL "${source}")
    target_compile_options(${name} PRIVATE -O2)
    target_link_libraries(${name} PRIVATE gpuvet_cli)
  elseif(GPUVET_NVCC)
    # For those that call the driver API: the toolkit's stub, or else the installed driver.
    find_library(driver NAMES cuda libcuda.so.1 HINTS "${GPUVET_CUDA_LIBRARY_DIR}/stubs" NO_CACHE)
    set(link_driver "")
    if(driver)
      set(link_driver "-Xlinker=--as-needed,${driver}")
    endif()
    gpuvet_nvcc_program(${name} "${source}" ${link_driver})
  else()
    message(STATUS "Leaving out ${name}, which needs nvcc")
    return()
  endif()
  add_dependencies(bench ${name})
endfunction()
