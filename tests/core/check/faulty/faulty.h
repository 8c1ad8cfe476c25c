/* Plugins that are correct until their option "fault" names a mistake to make. */
#ifndef FAULTY_H
#define FAULTY_H

#include <rbm/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const rbm_services* core;
  size_t variables;
  uint64_t calls;
  char fault[32];
} faulty;

static int has(const void* self, const char* fault) {
  return strcmp(((const faulty*)self)->fault, fault) == 0;
}

static rbm_status create(const rbm_setup* setup, void** self) {
  if (strcmp(setup->option_texts[0], "create") == 0) {
    return setup->services->fail(RBM_FAILED, "cannot start");
  }
  faulty* made = calloc(1, sizeof *made);
  if (!made) return RBM_FAILED;
  made->core = setup->services;
  made->variables = setup->variables;
  snprintf(made->fault, sizeof made->fault, "%s", setup->option_texts[0]);
  *self = made;
  return RBM_OK;
}

static const rbm_plugin* faulty_plugin(int32_t kind, const void* functions) {
  static const rbm_option fault = {sizeof fault, "fault",      RBM_OPTION_TEXT, "none", 0, 0,
                                   NULL,         "The mistake"};
  static const rbm_option* const options[] = {&fault};
  static rbm_plugin plugin;
  plugin = (rbm_plugin){
      sizeof plugin, RBM_ABI_VERSION, kind, "faulty", "Wrong on request", options, 1, functions,
      NULL,          create,          free};
  return &plugin;
}

#endif
