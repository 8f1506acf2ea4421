# SPDX-License-Identifier: MIT
find_package(GTest REQUIRED)
if(HET_SANITIZE MATCHES address)
  # The same checks as calls compile faster, and the tests' own code takes little of their time.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=asan-instrumentation-with-call-threshold=0>)
endif()

# A GoogleTest program. `make test` runs all that is in build/tests, plain and under the sanitizers.
function(het_test name)
  add_executable(${name}_test ${ARGN})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE GTest::gmock GTest::gtest_main)
endfunction()

# Tests that link the runtime's objects look for its plug-ins beside themselves.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
file(CREATE_LINK ../lib/het ${PROJECT_BINARY_DIR}/tests/het SYMBOLIC)

add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(engines)
if(NOT HET_SANITIZE)
  add_subdirectory(fuzz)
endif()
add_subdirectory(selftests)
if(MPI_FOUND)
  add_subdirectory(mpi)
endif()
