# A user of the installed library: C++17, strict warnings, and the calls in a shared library.

cmake_minimum_required(VERSION 3.22)
project(api_user LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

# A release serves those who ask for any earlier one.
find_package(gpuvet 0.0.1 REQUIRED)

# main() is in it too, which spares a second file.
add_library(calls SHARED api_user.cpp)
target_link_libraries(calls PRIVATE gpuvet::gpuvet pthread ${CMAKE_DL_LIBS})
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_executable(api_user "${PROJECT_BINARY_DIR}/empty.cpp")
target_link_libraries(api_user PRIVATE calls)

add_subdirectory("${EXAMPLE}" example)
