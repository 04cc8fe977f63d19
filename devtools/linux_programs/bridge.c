/* Under Wine, runs the Linux program that this file is named after. Wine's pipes do not reach a Linux
   program, so relay.sh connects its streams through loopback. */
#include <winsock2.h>
#include <windows.h>
#include <stdio.h>

static SOCKET streams[3], control;

static DWORD WINAPI send_input(void *unused) {
    char block[65536];
    DWORD size;
    while (ReadFile(GetStdHandle(STD_INPUT_HANDLE), block, sizeof block, &size, NULL) && size)
        send(streams[0], block, size, 0);
    return shutdown(streams[0], SD_SEND);
}

static DWORD WINAPI copy_output(void *number) {
    HANDLE ours = GetStdHandle((size_t)number == 1 ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
    char block[65536];
    DWORD written;
    int size;
    while ((size = recv(streams[(size_t)number], block, sizeof block, 0)) > 0)
        if (!WriteFile(ours, block, size, &written, NULL)) break;
    return closesocket(streams[(size_t)number]);
}

static void send_word(const wchar_t *word) {
    static char text[1 << 17];
    send(control, text, WideCharToMultiByte(CP_UTF8, 0, word, -1, text, sizeof text, NULL, NULL), 0);
}

int wmain(int count, wchar_t **words, wchar_t **variables) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int size = sizeof address, total = count + 1;
    char port[8], how_many[8], code[8] = "1";
    wchar_t path[4096];
    WSADATA unused;

    WSAStartup(MAKEWORD(2, 2), &unused);
    SOCKET server = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, (void *)&address, size) || listen(server, 4)) return 126;
    getsockname(server, (void *)&address, &size);
    for (wchar_t **variable = variables; *variable; variable++) total++;
    sprintf(port, "%d", ntohs(address.sin_port));
    sprintf(how_many, "%d", total);
    char *relay[] = {"/bin/bash", RELAY, port, how_many, NULL};
    LONG (WINAPI *spawn)(char **, int) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    if (spawn(relay, FALSE)) return 126;

    control = accept(server, NULL, NULL);
    for (int at = 0; at < 3; at++) streams[at] = accept(server, NULL, NULL);
    GetCurrentDirectoryW(ARRAYSIZE(path), path);
    send_word(path);
    while (*variables) send_word(*variables++);
    GetModuleFileNameW(NULL, path, ARRAYSIZE(path));
    *wcsrchr(path, '.') = 0;
    send_word(wcsrchr(path, '\\') + 1);
    for (int at = 1; at < count; at++) send_word(words[at]);

    CreateThread(NULL, 0, send_input, NULL, 0, NULL);
    HANDLE copies[] = {CreateThread(NULL, 0, copy_output, (void *)1, 0, NULL),
                       CreateThread(NULL, 0, copy_output, (void *)2, 0, NULL)};
    recv(control, code, sizeof code - 1, 0);
    WaitForMultipleObjects(2, copies, TRUE, INFINITE);
    ExitProcess(atoi(code));
}
