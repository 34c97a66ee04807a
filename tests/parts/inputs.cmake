# Reading what users give.
ringside_unit_test(properties ringside_config)
ringside_script_test(system inputs)
ringside_script_test(full limits)
