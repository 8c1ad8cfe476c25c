/* Misbehaves as soon as it is asked what it is, in the way that UNRULY names. */
#include <rbm/plugin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const rbm_plugin* rbm_plugin_entry(void) {
  const char* way = getenv("UNRULY");
  if (way == NULL) return NULL;
  puts("some chatter");
  if (strcmp(way, "crash") == 0) raise(SIGABRT);
  if (strcmp(way, "exit") == 0) exit(0);
  for (;;) pause();
}
