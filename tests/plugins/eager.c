/* Joins caller.c. Its constructor and destructor each wait for a thread's first calls. */
#include <pthread.h>
#include <stdio.h>

double product(void), factor(void);

static void *print_result(void *function) {
    printf("%g;", ((double (*)(void))function)());
    return NULL;
}

static void in_thread(double (*function)(void)) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, print_result, function) == 0)
        pthread_join(thread, NULL);
}

__attribute__((constructor)) static void begin(void) {
    in_thread(product);
}

__attribute__((destructor)) static void end(void) {
    in_thread(factor);
}
