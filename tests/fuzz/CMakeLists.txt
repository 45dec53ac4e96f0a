option(ASCQ_FUZZ "Link the fuzz targets with libFuzzer; tests/fuzz/run sets this" OFF)

if(TARGET ascq_cli)
  foreach(name arguments call case element list literal npy safetensors)
    if(ASCQ_FUZZ)
      add_executable(fuzz_${name} ${name}.c)
      target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else() # They must still compile.
      add_library(fuzz_${name} OBJECT ${name}.c)
    endif()
    target_link_libraries(fuzz_${name} PRIVATE ascq_cli ascq_test_support)
  endforeach()
endif()

# The tuned kernels are slow to instrument. fuzz_call stops at AVX2, whose kernels keep ASan.
if(ASCQ_FUZZ AND TARGET ascq_avx512)
  target_compile_options(ascq_avx2 PRIVATE -fno-sanitize=all -fsanitize=address)
  target_compile_options(ascq_avx512 PRIVATE -O0 -fno-sanitize=all)
endif()
