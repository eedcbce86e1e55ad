/* The release of clBLAS whose interface libclBLAS.so.2 has. */

#define clblasVersionMajor 2
#define clblasVersionMinor 12
#define clblasVersionPatch 0
