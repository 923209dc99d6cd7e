add_executable(expression expression.c)
target_link_libraries(expression PRIVATE Offramp::offramp offramp_options m)
