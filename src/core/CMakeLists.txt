file(GLOB sources CONFIGURE_DEPENDS */*.c)
target_sources(offramp PRIVATE ${sources})
