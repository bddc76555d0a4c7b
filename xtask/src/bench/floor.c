/* The least that a job can cost on one core: start, look at some bytes of a file, make some bytes and write them.
 *
 * floor INPUT BYTES_READ BYTES_WRITTEN [OUTPUT]
 */
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, PIECE = 1 << 18, LARGE_FILE = 1 << 20 };

int main(int argc, char **argv) {
    static char piece[PIECE];
    if (argc < 4) return 2;
    size_t to_read = strtoull(argv[2], NULL, 10), to_write = strtoull(argv[3], NULL, 10);
    int out = argc > 4 ? open(argv[4], O_WRONLY | O_CREAT, 0666) : STDOUT_FILENO;
    if (argc > 4 && to_write > LARGE_FILE && posix_fallocate(out, 0, (off_t)to_write) != 0) return 1;
    const volatile char *input = mmap(NULL, to_read, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), 0);
    if (input == MAP_FAILED) return 1;
    char sum = 0;
    for (size_t at = 0; at < to_read; at += CACHE_LINE) sum ^= input[at];
    while (to_write > 0) {
        size_t size = to_write < PIECE ? to_write : PIECE;
        if (write(out, memset(piece, sum, size), size) != (ssize_t)size) return 1;
        to_write -= size;
    }
    return 0;
}
