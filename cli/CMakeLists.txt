file(GLOB sources CONFIGURE_DEPENDS *.c)
quern_program(quern_command ${sources})
set_target_properties(quern_command PROPERTIES OUTPUT_NAME quern)
