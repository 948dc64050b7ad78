libmuster_a_SOURCES += \
	launcher/dialect/slurm/queries/changes.c launcher/dialect/slurm/queries/changes.h \
	launcher/dialect/slurm/queries/estate.c launcher/dialect/slurm/queries/estate.h \
	launcher/dialect/slurm/queries/facts.c launcher/dialect/slurm/queries/facts.h \
	launcher/dialect/slurm/queries/field.c launcher/dialect/slurm/queries/field.h \
	launcher/dialect/slurm/queries/query.c launcher/dialect/slurm/queries/query.h \
	launcher/dialect/slurm/queries/records.c launcher/dialect/slurm/queries/records.h \
	launcher/dialect/slurm/queries/sacct.c \
	launcher/dialect/slurm/queries/scancel.c \
	launcher/dialect/slurm/queries/scontrol.c \
	launcher/dialect/slurm/queries/selection.c launcher/dialect/slurm/queries/selection.h \
	launcher/dialect/slurm/queries/sheet.c launcher/dialect/slurm/queries/sheet.h \
	launcher/dialect/slurm/queries/sinfo.c \
	launcher/dialect/slurm/queries/squeue.c \
	launcher/dialect/slurm/queries/times.c launcher/dialect/slurm/queries/times.h

dist_man_MANS += man/muster-squeue.1
more_tests += tests/squeue.bats tests/squeue_beside_slurm.bats
EXTRA_DIST += tests/programs/dask_workflow.py

unit_tests += tests/unit/sheet_test
tests_unit_sheet_test_SOURCES = tests/unit/sheet_test.c
