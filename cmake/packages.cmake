# The C++ libraries that the product uses. All end up inside the program.

find_package(Threads REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2 REQUIRED)
# The CMake package of RapidJSON differs from one system to the next.
find_path(rapidjson_INCLUDE_DIR rapidjson/reader.h REQUIRED)

# Their own CMake packages offer only the shared libraries, which a copied binary would then need.
function(gpuvet_static_library name header library)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY NAMES lib${library}.a ${library} REQUIRED)
  add_library(gpuvet_${name} UNKNOWN IMPORTED)
  set_target_properties(gpuvet_${name} PROPERTIES IMPORTED_LOCATION "${${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()
gpuvet_static_library(pugixml pugixml.hpp pugixml)
gpuvet_static_library(zlib zlib.h z)

target_link_libraries(gpuvet_options INTERFACE Threads::Threads nlohmann_json::nlohmann_json
  # A sanitized build is never shipped, and the shared library spares every unit some seconds.
  $<IF:$<BOOL:${GPUVET_SANITIZE}>,fmt::fmt,fmt::fmt-header-only>)
