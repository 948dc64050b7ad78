#include "pool/central/postgres.h"

#include "config.h"

#ifdef HAVE_LIBPQ

#include <dlfcn.h>
#include <libpq-fe.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define LIBRARY "libpq.so.5"
#define DEFAULT_NAME "muster"

struct postgres {
    __typeof__(PQconnectdbParams) *PQconnectdbParams;
    __typeof__(PQstatus) *PQstatus;
    __typeof__(PQerrorMessage) *PQerrorMessage;
    __typeof__(PQparameterStatus) *PQparameterStatus;
    __typeof__(PQexec) *PQexec;
    __typeof__(PQexecParams) *PQexecParams;
    __typeof__(PQresultStatus) *PQresultStatus;
    __typeof__(PQntuples) *PQntuples;
    __typeof__(PQgetvalue) *PQgetvalue;
    __typeof__(PQclear) *PQclear;
    __typeof__(PQfinish) *PQfinish;
    PGconn *connection;
};

#define FIND(name) (postgres->name = dlsym(library, #name))

int postgres_check_build(struct error *error)
{
    return 0;
}

static int load_library(struct postgres *postgres, struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);

    if (library && FIND(PQconnectdbParams) && FIND(PQstatus) && FIND(PQerrorMessage) &&
        FIND(PQparameterStatus) && FIND(PQexec) && FIND(PQexecParams) && FIND(PQresultStatus) &&
        FIND(PQntuples) && FIND(PQgetvalue) && FIND(PQclear) && FIND(PQfinish))
        return 0;
    return error_set(error, "cannot load libpq: %s", dlerror());
}

/* Further lines may quote other users' records. */
static int explain(const struct postgres *postgres, struct error *error)
{
    const char *text = postgres->PQerrorMessage(postgres->connection);

    return error_set(error, "%.*s", (int)strcspn(text, "\n"), text);
}

static int connect_to(struct postgres *postgres, const struct config_database *settings,
                      const char *password, struct error *error)
{
    const char *mode = settings->ssl_mode ? settings->ssl_mode : "require";
    /* Or libpq would hand the password itself to whoever answers on the port and asks for it. */
    bool binds = password && strcmp(mode, "require") == 0 && !strchr("/@", *settings->host);
    const char *const pairs[][2] = {
        {"host", settings->host},
        {"port", settings->port},
        {"dbname", settings->name ? settings->name : DEFAULT_NAME},
        {"user", settings->user},
        {"password", password},
        {"sslmode", mode},
        {"channel_binding", binds ? "require" : NULL},
        {"sslrootcert", settings->ssl_root_cert},
        {"client_encoding", "UTF8"},
        {"application_name", "musterd"},
        {"connect_timeout", "5"},
    };
    const char *keys[LENGTH(pairs) + 1] = {0}, *values[LENGTH(pairs) + 1] = {0};

    for (size_t i = 0; i < LENGTH(pairs); i++) {
        keys[i] = pairs[i][0];
        values[i] = pairs[i][1];
    }
    postgres->connection = xcheck(postgres->PQconnectdbParams(keys, values, 0));
    if (!postgres_is_connected(postgres))
        return explain(postgres, error);
    const char *encoding = postgres->PQparameterStatus(postgres->connection, "server_encoding");

    if (encoding && strcmp(encoding, "UTF8") != 0)
        return error_set(error, "its encoding is %s, and must be UTF8", encoding);
    return 0;
}

struct postgres *postgres_open(const struct config_database *settings, const char *password,
                               struct error *error)
{
    struct postgres *postgres = xcalloc(1, sizeof *postgres);

    if (load_library(postgres, error) == 0 && connect_to(postgres, settings, password, error) == 0)
        return postgres;
    postgres_close(postgres);
    return NULL;
}

void postgres_close(struct postgres *postgres)
{
    if (postgres && postgres->connection)
        postgres->PQfinish(postgres->connection);
    free(postgres);
}

bool postgres_is_connected(const struct postgres *postgres)
{
    return postgres->PQstatus(postgres->connection) == CONNECTION_OK;
}

char *postgres_run(struct postgres *postgres, const char *sql, const char *parameter,
                   struct error *error)
{
    PGresult *result = parameter ? postgres->PQexecParams(postgres->connection, sql, 1, NULL,
                                                          &parameter, NULL, NULL, 0)
                                 : postgres->PQexec(postgres->connection, sql);
    ExecStatusType status = postgres->PQresultStatus(result);
    char *value = NULL;

    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK)
        value = xstrdup(postgres->PQntuples(result) > 0 ? postgres->PQgetvalue(result, 0, 0) : "");
    else
        explain(postgres, error);
    postgres->PQclear(result);
    return value;
}

#else

int postgres_check_build(struct error *error)
{
    return error_set(error,
                     "this Muster was built without libpq, which the central database needs");
}

struct postgres *postgres_open(const struct config_database *settings, const char *password,
                               struct error *error)
{
    postgres_check_build(error);
    return NULL;
}

void postgres_close(struct postgres *postgres)
{
}

bool postgres_is_connected(const struct postgres *postgres)
{
    return false;
}

char *postgres_run(struct postgres *postgres, const char *sql, const char *parameter,
                   struct error *error)
{
    postgres_check_build(error);
    return NULL;
}

#endif
