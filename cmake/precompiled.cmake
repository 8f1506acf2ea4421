# SPDX-License-Identifier: MIT
# Precompiles the standard library's headers and any further HEADERS, under the current folder's
# options, for all C++ targets in the given folders and below them.
function(het_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" HEADERS)
  set(header het_pch_${name})
  file(CONFIGURE OUTPUT ${header}.cpp CONTENT "")
  add_library(${header} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp)
  set(headers algorithm array atomic chrono condition_variable deque filesystem fstream functional map
    memory mutex numeric optional ranges set span sstream string thread unordered_map vector
    ${given_HEADERS})
  list(TRANSFORM headers REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(${header} PRIVATE ${headers})

  set(folders ${given_UNPARSED_ARGUMENTS})
  while(folders)
    list(POP_FRONT folders folder)
    get_directory_property(below DIRECTORY ${folder} SUBDIRECTORIES)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    list(APPEND folders ${below})
    foreach(target IN LISTS targets)
      get_target_property(sources ${target} SOURCES)
      if(sources MATCHES "\\.cpp(;|$)")
        target_precompile_headers(${target} REUSE_FROM ${header})
      endif()
    endforeach()
  endwhile()
endfunction()
