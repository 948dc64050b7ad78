#!/bin/sh
# A script as it was written for Slurm:
#   mpicc hello.c -o hello && muster sbatch batch.sh
#SBATCH --job-name=hello
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=00:05:00
#SBATCH --output=%x-%j.out

cd "$SLURM_SUBMIT_DIR" || exit
echo "job $SLURM_JOB_ID has $SLURM_NTASKS tasks on $SLURM_JOB_NODELIST"
srun ./hello
