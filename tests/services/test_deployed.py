import http.server
import ssl
import subprocess
import threading

import pytest


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    for name in ("right", "wrong"):
        words = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key "
        words += f"-out {name}.pem -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        words += " -addext basicConstraints=critical,CA:true -config settings"
        (folder / "settings").write_text("[req]\ndistinguished_name = req\n")
        subprocess.run(words.split(), cwd=folder, check=True, capture_output=True)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/version" else 404)
            self.end_headers()
            self.wfile.write(b"2.0\n")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "right.pem", folder / "right.key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}", folder
        server.shutdown()


@pytest.mark.parametrize(
    ("trust", "version", "code", "said"),
    [
        ("ca = '{folder}/right.pem'", "2.0", 0, "1 test"),
        ("insecure = true", "2.0", 0, "1 test"),
        ("insecure = true", "2.1", 3, "is stale"),
        ("", "2.0", 3, "is not trusted"),
        ("ca = '{folder}/wrong.pem'", "2.0", 3, "is not trusted"),
        ("ca = 'tiercel.toml'", "2.0", 3, "cannot be read as PEM"),
    ],
)
def test_trust_and_identity_apply_to_a_deployed_service(project, deployed, trust, version, code, said):
    url, folder = deployed
    project.write(
        "test_a.py", "def test_a(services): assert services['web'].http.get('/version').text == '2.0\\n'"
    )
    project.config(f"""
        [service.web]
        url = "{url}"
        identity = {{ http = "/version", equals = "{version}" }}
        {trust.format(folder=folder)}
        [layer.e2e]
        pytest = "."
        services = ["web"]
        inputs = ["*.py"]
    """)
    outcome = project.tiercel("run")
    assert (outcome.code, said in outcome.stdout) == (code, True), outcome
    assert "cached" not in project.tiercel("run").stdout
