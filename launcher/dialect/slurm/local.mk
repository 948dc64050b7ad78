libmuster_a_SOURCES += \
	launcher/dialect/slurm/components.c launcher/dialect/slurm/components.h \
	launcher/dialect/slurm/counts.c launcher/dialect/slurm/counts.h \
	launcher/dialect/slurm/id.c launcher/dialect/slurm/id.h \
	launcher/dialect/slurm/multi_prog.c launcher/dialect/slurm/multi_prog.h \
	launcher/dialect/slurm/order.c launcher/dialect/slurm/order.h \
	launcher/dialect/slurm/salloc.c \
	launcher/dialect/slurm/sbatch.c \
	launcher/dialect/slurm/srun.c \
	launcher/dialect/slurm/variables.c launcher/dialect/slurm/variables.h

dist_man_MANS += man/muster-srun.1
more_tests += tests/srun.bats tests/srun_beside_slurm.bats
