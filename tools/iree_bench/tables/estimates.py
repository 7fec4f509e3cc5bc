"""How far an estimate of cycles was from real boards. docs/figures.md has the method."""

# The release of LLVM whose models were compared.
VALIDATED_LLVM = "22"

# By LLVM's name for the CPU: the least and the greatest error of a whole int8 model, in percent.
ERRORS = {
    "cortex-m33": (-22, -12),
    "cortex-m4": (-22, -4),
    "cortex-m7": (7, 20),
}
