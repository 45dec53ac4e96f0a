# ascq::ascq (shared) and ascq::ascq_static, and ascq_internal for the project's own programs.

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)

# Settings for all of the project's C. They come after the user's flags, so they win.
add_library(ascq_settings INTERFACE)
target_compile_features(ascq_settings INTERFACE c_std_11)
target_compile_definitions(ascq_settings INTERFACE _GNU_SOURCE)
target_compile_options(ascq_settings INTERFACE
  -Wall -Wextra -Wvla -Wstrict-prototypes $<$<BOOL:${ASCQ_WERROR}>:-Werror>
  -ffp-contract=off -fno-math-errno)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
  # It wrongly warns of some designated initializers.
  target_compile_options(ascq_settings INTERFACE -Wno-missing-field-initializers)
endif()
target_include_directories(ascq_settings INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
if(CMAKE_C_FLAGS MATCHES "-ffast-math|-Ofast|-funsafe-math|-fassociative-math|-freciprocal-math|-fno-signed-zeros|-ffinite-math-only|-fno-honor-|-ffp-model=fast")
  message(FATAL_ERROR "libascq needs IEEE arithmetic: remove ${CMAKE_MATCH_0} from the C flags")
endif()

set(dependencies ascq::openblas OpenMP::OpenMP_C Threads::Threads m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(cli(/[^/]+)?|mpi)/[^/]+$")
set(tuned_sources ${sources})
list(FILTER sources EXCLUDE REGEX "/fast[^/]*\\.c$")
list(FILTER tuned_sources INCLUDE REGEX "/fast[^/]*\\.c$")

function(add_library_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE ascq_settings ${dependencies})
  target_compile_definitions(${name} PRIVATE $<$<BOOL:${ASCQ_EMULATE_AVX512}>:ASCQ_EMULATE_AVX512>)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                        INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${name} PRIVATE -fno-lto)
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
  set(object_targets ${object_targets} ${name} PARENT_SCOPE)
endfunction()

set(integer_sources ${tuned_sources})
list(FILTER integer_sources INCLUDE REGEX "/src/gemm/integers/[^/]+$")

# Each fast*.c is compiled once for each instruction set, with its FLAGS. The integer matmul is
# compiled once more: with DOTS, followed by any flags that they need, for dot products of bytes.
macro(add_instruction_set isa)
  cmake_parse_arguments(given "" "" "FLAGS;DOTS" ${ARGN})
  add_library_objects(ascq_${isa} ${tuned_sources})
  add_library_objects(ascq_${isa}_dots ${integer_sources})
  foreach(variant ${isa} ${isa}_dots)
    target_compile_definitions(ascq_${variant} PRIVATE TUNED_FOR=${variant}
                               SIMD_BACK_END="simd/${isa}.h")
    target_compile_options(ascq_${variant} PRIVATE ${given_FLAGS})
  endforeach()
  if(given_DOTS OR "DOTS" IN_LIST given_KEYWORDS_MISSING_VALUES)
    target_compile_definitions(ascq_${isa}_dots PRIVATE HAS_BYTE_DOTS=1)
    target_compile_options(ascq_${isa}_dots PRIVATE ${given_DOTS})
  endif()
endmacro()

set(objects)
set(object_targets)
add_library_objects(ascq_portable ${sources})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mf16c)
  if(ASCQ_EMULATE_AVX512)
    set(emulation -I${PROJECT_SOURCE_DIR}/tests)
    add_instruction_set(avx2 FLAGS ${avx2_flags} ${emulation} DOTS)
    add_instruction_set(avx512 FLAGS ${avx2_flags} -Wno-psabi ${emulation} DOTS)
  else()
    # gcc 10 lacks AVX-VNNI, and builds the plain kernel in its place.
    include(CheckCCompilerFlag)
    check_c_compiler_flag(-mavxvnni ASCQ_HAS_AVX_VNNI)
    if(ASCQ_HAS_AVX_VNNI)
      set(avx_vnni DOTS -mavxvnni)
    endif()
    add_instruction_set(avx2 FLAGS ${avx2_flags} ${avx_vnni})
    add_instruction_set(avx512 FLAGS ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl
                        ${ASCQ_AVX512_FLAGS} DOTS -mavx512vnni)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_instruction_set(neon DOTS -march=armv8.2-a+dotprod)
endif()

add_library(ascq_internal STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(ascq_internal PUBLIC ascq_settings ${dependencies})

add_library(ascq SHARED ${objects})
target_link_options(ascq PRIVATE LINKER:--as-needed LINKER:-z,nodelete)
set_target_properties(ascq PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# One object with its hidden symbols made local, so that the archive too has only ascq_ names.
set(merged ${CMAKE_CURRENT_BINARY_DIR}/libascq.o)
add_custom_command(OUTPUT ${merged} DEPENDS ${objects} ${object_targets} COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_LINKER} -r -o ${merged} ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged})
add_library(ascq_static STATIC ${merged})
set_target_properties(ascq_static PROPERTIES OUTPUT_NAME ascq LINKER_LANGUAGE C)

foreach(library ascq ascq_static)
  add_library(ascq::${library} ALIAS ${library})
  target_link_libraries(${library} PRIVATE ${dependencies})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
