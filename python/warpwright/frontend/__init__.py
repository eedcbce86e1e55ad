"""Front ends for other languages than the kernel language."""
