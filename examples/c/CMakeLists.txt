# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(jit C)

find_package(hsaco 0.1 REQUIRED)

add_executable(jit jit.c)
target_link_libraries(jit PRIVATE hsaco::hsaco)

# This one needs no library of hsaco's when it runs.
add_executable(jit-static jit.c)
target_link_libraries(jit-static PRIVATE hsaco::static)
target_link_options(jit-static PRIVATE LINKER:--gc-sections)
