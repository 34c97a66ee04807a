ringside_script_test(full manual)
