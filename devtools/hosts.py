"""Real sshd for tests and benchmarks: on loopback, or on test hosts in network namespaces of their own."""

import getpass
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from devtools.peers import debian_packages
from tiercel import eventually

SSHD = "/usr/sbin/sshd"


class Keys:
    """A server's and a client's configuration that trust each other, and nothing else."""

    def __init__(self, folder: Path) -> None:
        if not (os.path.exists(SSHD) and shutil.which("ssh")):
            debian_packages("openssh-server", "openssh-client")
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        self.folder = folder
        for name in ("host", "user"):
            subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / name], check=True)
        (folder / "known_hosts").write_text(f"test-host {(folder / 'host.pub').read_text()}")

    def sshd(self, address: str, port: int, env: dict[str, str]) -> list[str]:
        settings = {
            "ListenAddress": f"{address}:{port}",
            "HostKey": self.folder / "host",
            "AuthorizedKeysFile": self.folder / "user.pub",
            "SetEnv": " ".join(f'"{name}={value}"' for name, value in env.items()),
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
            "LogLevel": "ERROR",
        }
        return [SSHD, "-D", "-e", "-f", os.devnull, *(f"-o{key}={value}" for key, value in settings.items())]

    def client_config(self, hosts: dict[str, tuple[str, int]]) -> str:
        entries = "".join(
            f"Host {name}\n HostName {at}\n Port {port}\n" for name, (at, port) in hosts.items()
        )
        return (
            f"{entries}Host *\n User {getpass.getuser()}\n IdentityFile {self.folder}/user\n"
            " IdentitiesOnly yes\n StrictHostKeyChecking yes\n"
            f" HostKeyAlias test-host\n UserKnownHostsFile {self.folder}/known_hosts\n"
        )


def ip(namespace: str, words: str) -> None:
    subprocess.run(["ip", "-n", namespace, *words.split()], check=True)


class NamespacedHost:
    """Has its own network, processes, /tmp and HOME, and shares the rest of this machine's disk."""

    def __init__(self, namespace: str, address: str, keys: Keys, path: str) -> None:
        self.namespace, self.address = namespace, address
        passwd = keys.folder / "passwd"
        others = Path("/etc/passwd").read_text().splitlines(keepends=True)[1:]
        passwd.write_text("".join(["root:x:0:0::/tmp/home:/bin/sh\n", *others]))
        boot = (
            f'mount -t tmpfs none /tmp && mkdir /tmp/home && mount --bind {passwd} /etc/passwd && exec "$@"'
        )
        apart = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
        init = ["sh", "-c", '"$@" & wait', "init"]  # reaps orphans, as a machine's first process does
        sshd = keys.sshd(address, 22, {"PATH": path, "LANG": "C.UTF-8"})
        self._outer = subprocess.Popen(
            [*self.inside(), *apart, "sh", "-c", boot, "boot", *init, *sshd], cwd="/"
        )

    def wait_for_sshd(self) -> None:
        eventually(
            lambda: ":0016 " in Path(f"/proc/{self._descendants()[0].pid}/net/tcp").read_text(), timeout=30
        )
        self._own = self._descendants()
        self.tmp = Path(f"/proc/{self._own[0].pid}/root/tmp")

    def inside(self) -> list[str]:
        return ["ip", "netns", "exec", self.namespace]

    def _descendants(self) -> list[psutil.Process]:
        return psutil.Process(self._outer.pid).children(recursive=True)

    def leftovers(self) -> list[str]:
        """Every process and file that was not there at first."""
        processes = [" ".join(one.cmdline()) for one in self._descendants() if one not in self._own]
        files = [str(path.relative_to(self.tmp)) for path in self.tmp.rglob("*")]
        return [*filter(None, processes), *(name for name in files if name not in ("home", ".X11-unix"))]

    def link(self, state: str) -> None:
        """With "down", packets vanish, and neither end is told."""
        ip(self.namespace, f"link set eth0 {state}")

    def close(self) -> None:
        self._outer.kill()
        self._outer.wait()


class Network:
    def __init__(self, namespace: str, hosts: dict[str, NamespacedHost], ssh_config: Path) -> None:
        self.driver = ["ip", "netns", "exec", namespace]
        """Put before a command to run it on the machine that drives the tests."""
        self.hosts = hosts
        self.ssh_config = ssh_config

    def tables(self, more: str = "") -> str:
        facts = f'ssh_config = "{self.ssh_config}"\npython = "{sys.executable}"\n{more}\n'
        return "".join(f"[host.{name}]\n{facts}" for name in self.hosts)


@contextmanager
def network(names: Sequence[str], *, path: Sequence[Path] = ()) -> Iterator[Network]:
    """Test hosts on a bridge that has no way out. Needs root."""
    if not shutil.which("ip"):
        debian_packages("iproute2")
    with ExitStack() as stack:
        keys = Keys(Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))))

        def namespace(name: str) -> str:
            full = f"tiercel-{keys.folder.name}-{name}"
            subprocess.run(["ip", "netns", "add", full], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", full])
            ip(full, "link set lo up")
            return full

        driver = namespace("driver")
        for words in (
            "link add bridge0 type bridge",
            "addr add 10.99.0.1/24 dev bridge0",
            "link set bridge0 up",
        ):
            ip(driver, words)
        hosts = {}
        search_path = os.pathsep.join([*map(str, path), "/usr/sbin", "/usr/bin", "/bin"])
        for number, name in enumerate(names, 2):
            inner = namespace(name)
            ip(driver, f"link add port{number} master bridge0 up type veth peer name eth0 netns {inner}")
            ip(inner, f"addr add 10.99.0.{number}/24 dev eth0")
            ip(inner, "link set eth0 up")
            hosts[name] = NamespacedHost(inner, f"10.99.0.{number}", keys, search_path)
            stack.callback(hosts[name].close)
            hosts[name].wait_for_sshd()
        config = keys.folder / "config"
        config.write_text(keys.client_config({name: (host.address, 22) for name, host in hosts.items()}))
        yield Network(driver, hosts, config)
