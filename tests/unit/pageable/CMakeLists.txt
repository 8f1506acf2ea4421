# SPDX-License-Identifier: MIT
# The parts of the CUDA engine's pageable copies that need no CUDA.
set(parts block.cpp copiers.cpp)
list(TRANSFORM parts PREPEND ${PROJECT_SOURCE_DIR}/libhet/engines/cuda/pageable/)
het_test(pageable THREADS copy_test.cpp ${parts})
target_link_libraries(pageable_test PRIVATE het_base)
