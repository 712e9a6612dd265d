"""Small SUMO networks of each kind, built with SUMO's own tools."""

from functools import cache

import pytest
from support.data import scenario_folder

from tpet.scenario.sumo.tools import run_tool

ARMS = {"w": (-200, 0), "e": (200, 0), "s": (0, -200), "n": (0, 200)}
CROSS_NODES = '<node id="c" x="0" y="0" type="traffic_light"/>' + "".join(
    f'<node id="{arm}" x="{x}" y="{y}"/>' for arm, (x, y) in ARMS.items()
)


def roads(*pairs, extra='numLanes="2"'):
    return "".join(
        f'<edge id="{a}{b}" from="{a}" to="{b}" speed="13" {extra}/>'
        for pair in pairs
        for a, b in (pair, pair[::-1])
    )


def flows(*pairs, rate=200):
    return "".join(
        f'<flow id="{a}.{b}" from="{a}" to="{b}" begin="0" end="600" vehsPerHour="{rate}"/>'
        for a, b in map(str.split, pairs)
    )


CROSS = roads("wc", "ec", "sc", "nc")
CROSS_FLOWS = flows("wc ce", "ec cw", "sc cn", "nc cs", "wc cn", "sc cw")
WALKERS = "".join(
    f'<personFlow id="p{a}" begin="0" end="600" period="50" departPos="-15">'
    f'<walk from="{a}" to="{b}" arrivalPos="15"/></personFlow>'
    for a, b in (("wc", "ce"), ("sc", "cn"))
)
BUSES = (
    '<vType id="bus" vClass="bus"/>'
    '<flow id="bus" type="bus" line="1" from="wc" to="ce" begin="0" end="600" period="90">'
    '<stop lane="wc_0" endPos="120" duration="20"/></flow>'
)
PAVEMENTS = ["--sidewalks.guess", "--crossings.guess"]
# Nodes, edges, demand and netconvert's options.
KINDS = {
    "plain": (CROSS_NODES, CROSS, CROSS_FLOWS, []),
    "crossings": (
        CROSS_NODES,
        CROSS,
        CROSS_FLOWS + WALKERS,
        [*PAVEMENTS, "--tls.allred.time=2", "--tls.yellow.time=4"],
    ),
    "buses": (
        CROSS_NODES,
        CROSS,
        BUSES + CROSS_FLOWS,
        ["--tls.default-type=actuated", "--tls.min-dur=8", "--tls.max-dur=25"],
    ),
    "left-hand": (
        CROSS_NODES,
        CROSS,
        CROSS_FLOWS + WALKERS,
        ["--lefthand", "--bikelanes.guess", "--tls.group-signals", *PAVEMENTS],
    ),
    "one-arm-at-a-time": (
        CROSS_NODES,
        CROSS,
        CROSS_FLOWS + WALKERS,
        ["--tls.layout=incoming", "--tls.default-type=delay_based", *PAVEMENTS],
    ),
    "nema": (CROSS_NODES, CROSS, CROSS_FLOWS, ["--tls.default-type=NEMA"]),
    "short": (
        CROSS_NODES + '<node id="k" x="0" y="-12"/>',
        roads("wc", "ec", "nc", "sk") + roads("kc", extra='numLanes="2" length="0.2"'),
        flows("wc ce", "ec cw", "sk cn"),
        [],
    ),
    "joined": (
        CROSS_NODES
        + '<node id="d" x="30" y="0" type="traffic_light"/><node id="m" x="30" y="200"/>',
        roads("wc", "cd", "de", "sc", "nc", "md"),
        flows("wc de", "ed cw", "sc cn", "md cw", "nc de"),
        ["--tls.join", "--tls.join-dist=40"],
    ),
    "railway": (
        CROSS_NODES + '<node id="a" x="-200" y="300"/><node id="b" x="200" y="300"/>'
        '<node id="r" x="0" y="300" type="rail_signal"/>',
        CROSS + '<edge id="ar" from="a" to="r" allow="rail"/>'
        '<edge id="rb" from="r" to="b" allow="rail"/>',
        '<vType id="t" vClass="rail"/><trip id="t" type="t" depart="0" from="ar" to="rb"/>'
        + CROSS_FLOWS,
        [],
    ),
}


@pytest.fixture(scope="session")
def net_file(tmp_path_factory):
    pytest.importorskip("libsumo")

    @cache
    def build(kind):
        nodes, edges, _, options = KINDS[kind]
        folder = tmp_path_factory.mktemp(kind)
        (folder / "n.xml").write_text(f"<nodes>{nodes}</nodes>")
        (folder / "e.xml").write_text(f"<edges>{edges}</edges>")
        run_tool("netconvert", "-n=n.xml", "-e=e.xml", "-o=net.xml.gz", *options, folder=folder)
        return folder / "net.xml.gz"

    return build


@pytest.fixture
def config(net_file, tmp_path):
    """Return a function that writes a configuration for a kind of network, or finds Cologne's."""

    def write(kind="plain", routes=None, additional=None, **options):
        if kind.startswith("sumo-"):
            return next(scenario_folder(kind).glob("*.sumocfg"))
        (tmp_path / "city.net.xml.gz").write_bytes(net_file(kind).read_bytes())
        (tmp_path / "city.rou.xml").write_text(f"<routes>{routes or KINDS[kind][2]}</routes>")
        given = {"net_file": "city.net.xml.gz", "route_files": "city.rou.xml", "end": 300}
        if additional:
            (tmp_path / "city.add.xml").write_text(f"<additional>{additional}</additional>")
            given["additional_files"] = "city.add.xml"
        lines = (
            f'<{name.replace("_", "-")} value="{value}"/>'
            for name, value in (given | options).items()
            if value is not None
        )
        path = tmp_path / "city.sumocfg"
        path.write_text(f"<configuration>{''.join(lines)}</configuration>")
        return path

    return write
