file(GLOB sources CONFIGURE_DEPENDS */*.c */*/*.c)
target_sources(offramp PRIVATE ${sources})
