# SPDX-License-Identifier: MIT
# tests/system/test_mpi.py runs it on two ranks.
add_executable(het-test-mpi messages_test.cpp)
target_link_libraries(het-test-mpi PRIVATE het GTest::gmock MPI::MPI_CXX)
