# How `jobgauge` is linked. Every job waits for the loader, and for three forks of what it mapped.

# Symbols are bound once, before the forks. Bound lazily, each child would fault the loader in again.
target_link_options(jobgauge PRIVATE -Wl,-z,now)

# All that it uses of zlib is the checksum, and loading the library for that adds 3% to `run -- true`.
option(JOBGAUGE_STATIC_CRC "Link zlib's CRC-32 into jobgauge, if there is a usable libz.a" ON)
list(GET ZLIB_LIBRARIES 0 zlib_library)
get_filename_component(zlib_folder ${zlib_library} DIRECTORY)
if(JOBGAUGE_STATIC_CRC AND EXISTS ${zlib_folder}/libz.a)
  include(CheckCSourceCompiles)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_INCLUDES ${ZLIB_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LIBRARIES ${zlib_folder}/libz.a)
  # It may not be position-independent.
  check_c_source_compiles("#include <zlib.h>\nint main(void) { return (int)crc32(0, 0, 0); }"
                          STATIC_ZLIB_LINKS)
  cmake_pop_check_state()
  if(STATIC_ZLIB_LINKS)
    target_link_options(jobgauge PRIVATE -Wl,--as-needed,--undefined=crc32 ${zlib_folder}/libz.a)
  endif()
endif()
