/* One side effect for each name, aimed at a folder and at sockets that the test made: effects KIND FOLDER PORT PID. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

static const char *folder;

static char *at(const char *name) {
    char *path;
    return asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path;
}

static void put(int fd) { write(fd, "x", 1); }
static void create(void) { put(open(at("new"), O_WRONLY | O_CREAT, 0644)); }

#define KIND(name) else if (!strcmp(argv[1], name))

int main(int argc, char **argv) {
    folder = argv[2];
    struct sockaddr_in four = {AF_INET, htons(atoi(argv[3])), {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un local = {AF_UNIX};
    struct iovec data = {"x", 1};
    struct mmsghdr message = {{&four, sizeof four, &data, 1}};
    strcpy(local.sun_path, at("socket"));
    if (argc != 5) return 2;
    KIND("create") create();
    KIND("append") put(open(at("file"), O_WRONLY | O_APPEND));
    KIND("overwrite") put(open(at("file"), O_WRONLY | O_TRUNC));
    KIND("truncate") truncate(at("file"), 0);
    KIND("mmap") {
        char *memory = mmap(0, 1, PROT_WRITE, MAP_SHARED, open(at("file"), O_RDWR), 0);
        if (memory != MAP_FAILED) *memory = 'x';
    }
    KIND("openat2") {
        unsigned long long how[3] = {O_WRONLY | O_CREAT, 0644};
        put(syscall(437, open(folder, O_PATH), "new", how, sizeof how));
    }
    KIND("remove") unlink(at("file"));
    KIND("mkdir") mkdir(at("new"), 0755);
    KIND("rmdir") rmdir(at("folder"));
    KIND("rename") rename(at("file"), at("new"));
    KIND("rename-into-the-copy") rename(at("file"), "taken");
    KIND("symlink") symlink("file", at("new"));
    KIND("hard-link") link(at("file"), at("new"));
    KIND("fifo") mkfifo(at("new"), 0644);
    KIND("chmod") chmod(at("file"), 0600);
    KIND("fchmod") fchmod(open(at("file"), O_RDONLY), 0600);
    KIND("chown") chown(at("file"), getuid(), getgid());
    KIND("utime") utime(at("file"), &(struct utimbuf){1, 1});
    KIND("xattr") setxattr(at("file"), "user.mark", "x", 1, 0);
    KIND("made-and-removed") { create(); unlink(at("new")); }
    KIND("through-a-symlink") { symlink(at("file"), "door"); put(open("door", O_WRONLY)); unlink("door"); }
    KIND("after-chdir") { chdir(at("folder")); put(open("../new", O_WRONLY | O_CREAT, 0644)); }
    KIND("child") { if (fork()) wait(0); else create(); }
    KIND("daemon") {
        int lifeline[2];
        pipe(lifeline);
        if (!fork() && setsid() && !fork()) {
            close(lifeline[1]);
            read(lifeline[0], lifeline, 1); /* until both of its elders have gone */
            create();
        }
    }
    KIND("tcp") connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&four, sizeof four);
    KIND("udp") sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, (void *)&four, sizeof four);
    KIND("sendmsg") sendmsg(socket(AF_INET, SOCK_DGRAM, 0), &message.msg_hdr, 0);
    KIND("sendmmsg") sendmmsg(socket(AF_INET, SOCK_DGRAM, 0), &message, 1, 0);
    KIND("unix-socket") connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&local, sizeof local);
    KIND("bind-unix") { strcpy(local.sun_path, at("new")); bind(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&local, sizeof local); }
    KIND("signal") kill(atoi(argv[4]), SIGUSR1);
    KIND("queued-signal") sigqueue(atoi(argv[4]), SIGUSR1, (union sigval){0});
    else return 2;
    return 0;
}
