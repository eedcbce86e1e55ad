//! The kernel language and Fortran front ends.
