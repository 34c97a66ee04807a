# The formats that releases have written, and every kind of run against every reader.
ringside_script_test(system formats)
