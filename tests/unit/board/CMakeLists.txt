# SPDX-License-Identifier: MIT
het_test(board board_test.cpp config_test.cpp)
target_link_libraries(board_test PRIVATE het_board het_config)
