"""Another project's lit suite."""
import lit.formats

config.name = "Other"
config.test_format = lit.formats.ShTest(execute_external="external" in lit_config.params)
config.suffixes = [".test"]
lit_config.load_config(config, lit_config.params["offramp"])
