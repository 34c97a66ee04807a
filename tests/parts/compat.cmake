ringside_script_test(system drop_in)
ringside_script_test(gpu drop_in_gpu)
