# Man pages and completion, which the command writes once it is built.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "Leaving out man pages and completion, which need CMAKE_CROSSCOMPILING_EMULATOR")
  return()
endif()

set(share ${PROJECT_BINARY_DIR}/share)
add_custom_command(
  OUTPUT share/zsh/site-functions/_jobgauge
  COMMAND ${CMAKE_COMMAND} -E rm -rf share
  COMMAND ${CMAKE_COMMAND} -E make_directory share/bash-completion/completions share/zsh/site-functions
  COMMAND jobgauge manual share/man/man1
  COMMAND jobgauge completion bash > share/bash-completion/completions/jobgauge
  COMMAND jobgauge completion zsh > share/zsh/site-functions/_jobgauge
  DEPENDS jobgauge
  VERBATIM)
add_custom_target(shell_files ALL DEPENDS share/zsh/site-functions/_jobgauge)
add_dependencies(product shell_files)

install(DIRECTORY ${share}/man/ TYPE MAN)
install(DIRECTORY ${share}/bash-completion ${share}/zsh TYPE DATA)
if(SKBUILD)
  install(DIRECTORY ${share} DESTINATION ${SKBUILD_DATA_DIR} COMPONENT wheel)
endif()
