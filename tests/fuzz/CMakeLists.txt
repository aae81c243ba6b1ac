# tests/fuzz/run builds these, with clang. Any other build has them for the linter alone.
function(add_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.c ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_base)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_library(fuzz_base STATIC EXCLUDE_FROM_ALL fuzz.c)
target_link_libraries(fuzz_base PUBLIC jg_recorder jg_views)

add_library(fuzz_machine OBJECT EXCLUDE_FROM_ALL machine.c)
target_link_libraries(fuzz_machine PUBLIC fuzz_base)
foreach(name open opendir access clock_gettime clock_getcpuclockid getsockopt getrandom kill syscall
             jg_process_root jg_spawn jg_gpu_collector)
  target_link_options(fuzz_machine INTERFACE -Wl,--wrap=${name})
endforeach()

add_fuzzer(units)
add_fuzzer(stacks)
target_link_options(fuzz_stacks PRIVATE -Wl,--wrap=pread)
foreach(name kernel marks)
  add_fuzzer(${name} change_numbers.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_machine)
endforeach()

get_target_property(commands jg_cli SOURCES)
list(FILTER commands INCLUDE REGEX
     "/(budgets|check|export|format|list|list_output|page_file|reading|report|run_filter|submissions)\\.c$")
add_fuzzer(recording change_records.c)
target_link_libraries(fuzz_recording PRIVATE jg_options)

file(GLOB_RECURSE routes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/serve/*.c)
list(FILTER routes EXCLUDE REGEX "/(access|listener|main|server|workers)\\.c$")
add_fuzzer(upload change_records.c steady_clock.c)
target_link_options(fuzz_upload PRIVATE -Wl,--wrap=clock_gettime,--wrap=stat,--wrap=fstat)
target_link_options(fuzz_upload PRIVATE -Wl,--wrap=MHD_lookup_connection_value)
if(serve_include)
  target_include_directories(fuzz_upload SYSTEM PRIVATE ${serve_include})
endif()

# Not for the linter, which would check them twice.
if(CMAKE_C_FLAGS MATCHES fuzzer)
  target_sources(fuzz_recording PRIVATE ${commands})
  target_sources(fuzz_upload PRIVATE ${routes})
endif()
