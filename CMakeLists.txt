cmake_minimum_required(VERSION 3.18...3.31)
project(tokenloom LANGUAGES CXX)

option(TOKENLOOM_WERROR "Treat warnings as errors" OFF)
set(TOKENLOOM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

if(TOKENLOOM_SANITIZE)
    add_compile_options(-fsanitize=${TOKENLOOM_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=${TOKENLOOM_SANITIZE})
endif()

# Only kernel/python sees Python.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS kernel/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS kernel/python/*.cpp)
list(REMOVE_ITEM kernel_sources ${binding_sources})

find_package(Threads REQUIRED)
add_library(kernel STATIC ${kernel_sources})
target_include_directories(kernel PUBLIC kernel)
target_link_libraries(kernel PUBLIC Threads::Threads)
if(MSVC)
    target_compile_options(kernel PUBLIC /utf-8 /W3)
    # Otherwise a mutex crashes if another package has loaded an older msvcp140.dll first.
    target_compile_definitions(kernel PUBLIC _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
else()
    # A fused multiply-add rounds differently, and Unigram ties depend on the last bit.
    target_compile_options(kernel PUBLIC -Wall -Wextra -ffp-contract=off
                           $<$<BOOL:${TOKENLOOM_WERROR}>:-Werror>)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_kernel FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_kernel PRIVATE kernel)
install(TARGETS _kernel LIBRARY DESTINATION tokenloom)
