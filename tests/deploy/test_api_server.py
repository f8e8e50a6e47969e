"""The manifests, against a real Kubernetes API server on loopback. No pod ever runs."""

import json
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from serving import eventually

DEPLOY = Path(__file__).parents[2] / "deploy"
FOLDER = DEPLOY / "kubernetes"
INSTALLATIONS = sorted(path.parent.name for path in FOLDER.glob("*/kustomization.yaml"))
COMBINATIONS = [
    ("base", ["models-volume", "prometheus-operator", "learner"]),
    ("base", ["models-bucket"]),
    ("gpu", ["learner", "models-bucket"]),
]
PROGRAMS = ["etcd", "kube-apiserver", "kubectl", "openssl"]


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def operator_kind(kind):
    """Stands in for the Prometheus Operator's definition, so it checks only the metadata."""
    group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def commands(store, peer, api):
    store, peer = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peer}"
    etcd = f"""etcd --data-dir=etcd --listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
        --initial-cluster=default={peer}"""
    # No controller runs, so nothing would make the service account that admission looks for.
    server = f"""kube-apiserver --etcd-servers={store} --cert-dir=certificates --secure-port={api}
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
        --token-auth-file=tokens.csv --disable-admission-plugins=ServiceAccount --watch-cache=false
        --service-account-key-file=key.pem --service-account-signing-key-file=key.pem
        --service-account-issuer=https://127.0.0.1 --service-cluster-ip-range=10.0.0.0/24"""
    return etcd.split(), server.split()


@pytest.fixture(scope="module")
def apply(tmp_path_factory):
    """A strict dry run in a restricted namespace. It gives the refusal, or None."""
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        packages = "kubernetes-server, kubernetes-client and etcd"
        pytest.skip(f"needs {', '.join(missing)} on PATH (conda-forge's {packages})")
    folder, ports = tmp_path_factory.mktemp("cluster"), free_ports(3)
    (folder / "tokens.csv").write_text("secret,tester,1,system:masters\n")
    (folder / "kubeconfig").touch()
    key = "openssl ecparam -name prime256v1 -genkey -noout -out key.pem"
    subprocess.run(key.split(), cwd=folder, check=True)
    client = f"""kubectl --kubeconfig=kubeconfig --cache-dir=cache --namespace=hpnet --token=secret
        --server=https://127.0.0.1:{ports[2]} --certificate-authority=certificates/apiserver.crt"""

    def kubectl(*arguments, document=None):
        command, given = [*client.split(), *map(str, arguments)], json.dumps(document)
        done = subprocess.run(command, input=given, cwd=folder, capture_output=True, text=True)
        return done.stderr if done.returncode else None

    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(c, cwd=folder)) for c in commands(*ports)]
        for process in processes:
            stack.callback(process.kill)

        def ready():
            assert [process.poll() for process in processes] == [None, None]
            with socket.socket() as probe:  # far cheaper than kubectl
                listening = probe.connect_ex(("127.0.0.1", ports[2])) == 0
            return listening and kubectl("get", "--raw=/readyz") is None

        eventually(ready, 120)
        # `enforce` looks only at pods, and `warn` at the templates of deployments too.
        levels = {f"pod-security.kubernetes.io/{m}": "restricted" for m in ("enforce", "warn")}
        metadata = {"name": "hpnet", "labels": levels}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        items = [namespace, operator_kind("PodMonitor"), operator_kind("PrometheusRule")]
        setup = {"apiVersion": "v1", "kind": "List", "items": items}
        assert kubectl("create", "--validate=false", "-f", "-", document=setup) is None
        assert kubectl("wait", "--for=condition=Established", "crd", "--all") is None
        strictly = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        yield lambda *arguments, **given: kubectl("create", *strictly, *arguments, **given)


@pytest.mark.parametrize("name", INSTALLATIONS)
def test_each_installation_is_accepted(apply, name):
    assert apply("-k", FOLDER / name) is None


@pytest.mark.parametrize(("base", "components"), COMBINATIONS)
def test_components_are_accepted_together(apply, tmp_path, base, components):
    mine = shutil.copytree(FOLDER, tmp_path / "kubernetes") / "mine"
    mine.mkdir()
    parts = {"resources": [f"../{base}"], "components": [f"../components/{c}" for c in components]}
    (mine / "kustomization.yaml").write_text(yaml.safe_dump(parts))
    assert apply("-k", mine) is None
    built = subprocess.check_output(["kubectl", "kustomize", mine], text=True)
    assert ("claimName" in built) == ("models-volume" in components)


def test_every_component_is_in_a_combination():
    used = {name for _, components in COMBINATIONS for name in components}
    assert used == {path.name for path in (FOLDER / "components").iterdir()}


def test_the_loader_is_accepted(apply):
    assert apply("-f", FOLDER / "components/models-volume/loader.yaml") is None


def test_the_alerts_are_accepted_as_a_resource(apply):
    rule = subprocess.check_output(["make", "--silent", "prometheus-rule"], cwd=DEPLOY)
    assert apply("-f", "-", document=yaml.safe_load(rule)) is None


@pytest.mark.parametrize(
    ("fault", "refusal"),
    [({"runAsNonroot": True}, "unknown field"), ({"runAsNonRoot": False}, "PodSecurity")],
)
def test_a_faulty_deployment_is_refused(apply, fault, refusal):
    deployment = yaml.safe_load((FOLDER / "components/learner/deployment.yaml").read_text())
    deployment["spec"]["template"]["spec"]["securityContext"] |= fault
    assert refusal in apply("-f", "-", document=deployment)
