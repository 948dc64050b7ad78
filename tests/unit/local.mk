unit_tests += \
	tests/unit/env_test \
	tests/unit/fold_test \
	tests/unit/frame_test \
	tests/unit/gather_test \
	tests/unit/hostfile_test \
	tests/unit/hostrange_test \
	tests/unit/label_test \
	tests/unit/layout_test \
	tests/unit/pattern_test \
	tests/unit/pmi_wire_test \
	tests/unit/quantity_test \
	tests/unit/rankmap_test \
	tests/unit/simulation_test \
	tests/unit/size_test \
	tests/unit/wire_test

tests_unit_env_test_SOURCES = tests/unit/env_test.c
tests_unit_fold_test_SOURCES = tests/unit/fold_test.c
tests_unit_frame_test_SOURCES = tests/unit/frame_test.c
tests_unit_gather_test_SOURCES = tests/unit/gather_test.c
tests_unit_hostfile_test_SOURCES = tests/unit/hostfile_test.c
tests_unit_hostrange_test_SOURCES = tests/unit/hostrange_test.c
tests_unit_label_test_SOURCES = tests/unit/label_test.c
tests_unit_layout_test_SOURCES = tests/unit/layout_test.c
tests_unit_pattern_test_SOURCES = tests/unit/pattern_test.c
tests_unit_pmi_wire_test_SOURCES = tests/unit/pmi_wire_test.c
tests_unit_quantity_test_SOURCES = tests/unit/quantity_test.c
tests_unit_rankmap_test_SOURCES = tests/unit/rankmap_test.c
tests_unit_simulation_test_SOURCES = tests/unit/simulation_test.c bench/simulation.c
tests_unit_size_test_SOURCES = tests/unit/size_test.c
tests_unit_wire_test_SOURCES = tests/unit/wire_test.c

EXTRA_DIST += tests/fuzz tests/unit/pace.h
