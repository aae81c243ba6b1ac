set(package ${CMAKE_CURRENT_BINARY_DIR}/jobgauge)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(native MODULE ${sources} native/portable/functions.c)
add_library(portable MODULE native/portable/functions.c native/portable/library.c)
foreach(target native portable)
  target_include_directories(${target} SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
  target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030A0000)
endforeach()
target_link_libraries(native PRIVATE jg_marks jg_recorder jg_views)
set_target_properties(native PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(portable PRIVATE jg_marks)
# With a name that `import` does not take for a module's.
set_target_properties(portable PROPERTIES PREFIX "" OUTPUT_NAME _portable SUFFIX .any.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})
add_dependencies(product native portable)

# Links make the build folder's python/ a place to import the package from.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/jobgauge jobgauge/*)
list(REMOVE_ITEM entries __pycache__)
file(MAKE_DIRECTORY ${package}/_bin)
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/jobgauge/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
set(plugin pytest_jobgauge.py)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${plugin} ${CMAKE_CURRENT_BINARY_DIR}/${plugin} SYMBOLIC)
file(CREATE_LINK ../../../jobgauge ${package}/_bin/jobgauge SYMBOLIC)

# The package has its own way to the command, which is then always of the same release, and found
# without a PATH: a link under a prefix, and a copy in a wheel, which can hold no links.
set(destination ${CMAKE_INSTALL_LIBDIR}/jobgauge/python/jobgauge)
install(DIRECTORY jobgauge/ DESTINATION ${destination} PATTERN __pycache__ EXCLUDE)
install(TARGETS native portable DESTINATION ${destination})
install(FILES ${plugin} DESTINATION ${CMAKE_INSTALL_LIBDIR}/jobgauge/python)
file(RELATIVE_PATH command ${CMAKE_INSTALL_FULL_LIBDIR}/jobgauge/python/jobgauge/_bin
     ${CMAKE_INSTALL_FULL_BINDIR}/jobgauge)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/_bin)
file(CREATE_LINK ${command} ${CMAKE_CURRENT_BINARY_DIR}/_bin/jobgauge SYMBOLIC)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/_bin DESTINATION ${destination})

if(SKBUILD)
  install(DIRECTORY jobgauge DESTINATION . COMPONENT wheel PATTERN __pycache__ EXCLUDE)
  install(FILES ${plugin} DESTINATION . COMPONENT wheel)
  install(TARGETS native portable DESTINATION jobgauge COMPONENT wheel)
  install(TARGETS ${programs} DESTINATION jobgauge/_bin COMPONENT wheel)
endif()
