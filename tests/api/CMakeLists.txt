ascq_add_test(arguments SOURCES arguments.c LIBRARIES ascq_test_support)
ascq_add_test(callers SOURCES callers.c probe.c LIBRARIES ascq_test_support)
ascq_add_test(interruptions SOURCES interruptions.c probe.c LIBRARIES ascq_test_support)
target_link_options(test_interruptions PRIVATE LINKER:--wrap=aligned_alloc LINKER:--wrap=free)

# Each public header by itself, and then the _INIT macros, as C11 and as C++11.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/ascq/*.h)
list(FILTER headers EXCLUDE REGEX "/mpi\\.h$")
if(NOT CMAKE_CROSSCOMPILING)
  foreach(standard c11 c++11)
    string(REPLACE 11 "" language ${standard})
    add_test(NAME headers_are_pedantic_${standard}
      COMMAND ${CMAKE_C_COMPILER} -std=${standard} -pedantic -Wall -Wextra -Wconversion -Werror
              -fsyntax-only -I${PROJECT_SOURCE_DIR}/include -x ${language} ${headers}
              ${CMAKE_CURRENT_SOURCE_DIR}/initializers.h)
  endforeach()
endif()

ascq_add_test(storage SOURCES storage.c LIBRARIES ascq_test_support)
