# The tests add this folder too, for its quick mode.
if(TARGET bench_faults)
  return()
endif()

set(support ${PROJECT_SOURCE_DIR}/tests/support)
add_executable(bench_faults
  main.c cases.c cases_quantizers.c cases_layers.c bugs.c pins.c timing.c device.c device_sum.c
  device_quant.c device_swiglu.c device_flat.c device_reduce.c device_mc2.c device_mm.c
  device_tables.c device_dynamic.c device_mx.c device_quantize.c device_dequant.c
  device_cube.c device_matmul.c device_experts.c
  ${support}/call_text.c ${support}/sample.c)
target_include_directories(bench_faults PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(bench_faults PRIVATE ascq_internal)
