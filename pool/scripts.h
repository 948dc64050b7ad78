/* The stored scripts of batch jobs that have not ended. Equal texts are kept once. */
#pragma once

#include "base/frame.h"
#include "pool/store.h"

/* Writes the "script" and the data of a POOL_SUBMIT. */
void scripts_save(struct store *store, int64_t number, struct frame *submission);
void scripts_forget(struct store *store, int64_t number);

/* A POOL_STORE for the caller, whose key is the number. */
struct frame *scripts_load(struct store *store, int64_t number, struct error *error);
