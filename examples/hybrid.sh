#!/bin/sh
# Two ranks of two threads, as a batch job:
#   mpicc -fopenmp hybrid.c -o hybrid && muster sbatch hybrid.sh
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=2
#SBATCH --time=5

export OMP_NUM_THREADS="$SLURM_CPUS_PER_TASK"
srun --cpu-bind=cores ./hybrid
