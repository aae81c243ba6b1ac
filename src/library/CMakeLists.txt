add_library(jobgauge_library SHARED jobgauge.c)
target_include_directories(jobgauge_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(jobgauge_library PRIVATE jg_marks)
# It is never unloaded, since threads call into it when they end.
target_link_options(jobgauge_library PRIVATE -Wl,-z,nodelete)
set_target_properties(jobgauge_library PROPERTIES OUTPUT_NAME jobgauge EXPORT_NAME jobgauge
                      SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/jobgauge)
file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(jobgauge.pc.in jobgauge.pc @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(jobgaugeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS jobgauge_library EXPORT jobgauge)
install(EXPORT jobgauge NAMESPACE jobgauge:: FILE jobgaugeConfig.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobgaugeConfigVersion.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobgauge.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_SOURCE_DIR}/include/jobgauge.h TYPE INCLUDE)
