"""The values in a sandbox's site files. What shapes a job's classpath and timing stays stock."""

from collections.abc import Mapping

from aioyarnmr.conf.values import to_text

from .plan import PROXY_USER, RM_PORTS, SERVICE_USERS, SUPERUSER, Node, Plan, service_principal

Values = dict[str, object]

NAMESERVICE = "sandbox"
_FILES = {
    "dfs.": "hdfs-site.xml",
    "yarn.scheduler.capacity.": "capacity-scheduler.xml",
    "yarn.app.mapreduce.": "mapred-site.xml",
    "mapreduce.": "mapred-site.xml",
    "yarn.": "yarn-site.xml",
    "httpfs.": "httpfs-site.xml",
    "hadoop.kms.acl.": "kms-acls.xml",
    "hadoop.kms.blacklist.": "kms-acls.xml",
    "default.key.acl.": "kms-acls.xml",
    "key.acl.": "kms-acls.xml",
    "hadoop.kms.": "kms-site.xml",
    "ssl.server.": "ssl-server.xml",
    "ssl.client.": "ssl-client.xml",
    "security.": "hadoop-policy.xml",
    "": "core-site.xml",
}
_STOCK_WHITELIST = (
    "JAVA_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_CONF_DIR,CLASSPATH_PREPEND_DISTCACHE,"
    "HADOOP_YARN_HOME,HADOOP_HOME,PATH,LANG,TZ"
)


def site_files(plan: Plan) -> dict[str, dict[str, str]]:
    """Return the values of each XML file in the configuration folder, by file name."""
    values = _core(plan) | _hdfs(plan) | _yarn(plan) | _mapreduce(plan)
    values |= _high_availability(plan) if plan.ha else _one_of_each(plan)
    values |= _data_node(plan, plan.workers[0]) | _node_manager(plan, plan.workers[0])
    if plan.nodes > 1:
        values |= _several_nodes(plan)
    if plan.kerberos:
        values |= _kerberos(plan)
    if plan.tls:
        values |= _tls(plan)
    if plan.httpfs:
        values |= _httpfs(plan)
    if plan.kms:
        values |= _kms(plan)
    if plan.web_proxy:
        login = _login(plan, "yarn") if plan.kerberos else {}
        values |= _under("yarn.web-proxy", {"address": plan.address("proxy.web"), **login})
    if container_java_options(plan):
        values["yarn.nodemanager.env-whitelist"] = f"{_STOCK_WHITELIST},JAVA_TOOL_OPTIONS"
    files: dict[str, dict[str, str]] = {}
    for key, value in (values | plan.conf).items():
        text = to_text(value)
        name = next(name for prefix, name in _FILES.items() if key.startswith(prefix))
        files.setdefault(name, {})[key] = text
        if plan.httpfs and key.startswith("hadoop.http.authentication."):
            files.setdefault("httpfs-site.xml", {})[key] = text  # it ignores those in core-site
    return files


def node_settings(plan: Plan, daemon: str) -> dict[str, str]:
    """Return the values in which a further node's daemon differs from the site files."""
    node = plan.node_of(daemon)
    if node.number == 1:
        return {}
    if daemon == node.own("nodemanager"):
        values = _node_manager(plan, node)
    else:
        values = _data_node(plan, node) | {
            "hadoop.rpc.socket.factory.class.default": "org.apache.hadoop.net.NodeSocketFactory",
        }
    return {key: to_text(value) for key, value in values.items()}


def container_java_options(plan: Plan) -> list[str]:
    """Return the options that every JVM needs here, even one in a container."""
    options = []
    if plan.kerberos:
        options.append(f"-Djava.security.krb5.conf={plan.folder}/daemons.krb5.conf")
    if plan.nodes > 1:  # or Java asks DNS for the name of each node's address, again and again
        options.append(f"-Djdk.net.hosts.file={plan.folder}/hosts")
    if plan.version.startswith("3.3."):  # later NodeManagers open Java 17's modules to containers
        options += [
            "-XX:+IgnoreUnrecognizedVMOptions",
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
        ]
    return options


def _under(prefix: str, values: Mapping[str, object]) -> Values:
    return {f"{prefix}.{key}": value for key, value in values.items()}


def _web(plan: Plan, plain_key: str, tls_key: str, daemon: str) -> Values:
    return {tls_key if plan.tls else plain_key: plan.address(f"{daemon}.web")}


def _core(plan: Plan) -> Values:
    groups = {"dr.who": ""} | dict.fromkeys([*plan.users, *SERVICE_USERS], "users")
    groups |= dict.fromkeys([SUPERUSER, "mapred"], "supergroup")
    return {
        "hadoop.tmp.dir": plan.folder / "data",
        "hadoop.user.group.static.mapping.overrides": ";".join(map("=".join, groups.items())),
        **_under(f"hadoop.proxyuser.{PROXY_USER}", {"hosts": "*", "groups": "*"}),
        # An ApplicationMaster listens on every interface, whatever it is told.
        "hadoop.security.authorization": True,
        "security.service.authorization.default.hosts": [node.ip for node in plan.workers],
    }


def _hdfs(plan: Plan) -> Values:
    return {"dfs.replication": min(plan.nodes, 2), "dfs.namenode.safemode.extension": 0}


def _data_node(plan: Plan, node: Node) -> Values:
    daemon = node.own("datanode")
    values = {
        "hostname": node.host,
        "address": plan.address(f"{daemon}.data"),
        "ipc.address": plan.address(f"{daemon}.rpc"),
        **_web(plan, "http.address", "https.address", daemon),
        "data.dir": f"file://{plan.folder}/data/dfs/{node.own('data')}",
    }
    return _under("dfs.datanode", values)


def _node_manager(plan: Plan, node: Node) -> Values:
    daemon = node.own("nodemanager")
    values = {
        "hostname": node.host,
        "address": plan.address(f"{daemon}.rpc"),
        "localizer.address": plan.address(f"{daemon}.localizer"),
        **_web(plan, "webapp.address", "webapp.https.address", daemon),
        "local-dirs": plan.folder / "data" / node.own("nm-local-dir"),
        "log-dirs": plan.folder / "logs" / node.own("containers"),
    }
    shuffle = {"mapreduce.shuffle.port": plan.port(f"{daemon}.shuffle")}
    return _under("yarn.nodemanager", values) | shuffle


def _several_nodes(plan: Plan) -> Values:
    return {
        "net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
        "net.topology.table.file.name": plan.folder / "racks",
        # So few nodes have none to spare for a write that loses one.
        "dfs.client.block.write.replace-datanode-on-failure.best-effort": True,
    }


def _yarn(plan: Plan) -> Values:
    node_manager = {
        "aux-services": "mapreduce_shuffle",
        # Only book-keeping: a container uses a fraction of what it is given.
        "resource.memory-mb": 32 * 1024,
        "resource.cpu-vcores": 32,
        "resource.memory.enforced": False,  # else it leaves memory limits to cgroups, which are off
        "vmem-check-enabled": False,
        "disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    }
    queues = {
        "maximum-am-resource-percent": 0.7,
        "root.queues": "default,parked,narrow",
        "root.default.capacity": 99,
        "root.default.user-limit-factor": 2,
        "root.narrow.capacity": 1,
        "root.narrow.user-limit-factor": 100,
        "root.narrow.maximum-am-resource-percent": 0.001,  # YARN still lets one job run
        "root.parked.capacity": 0,
        "root.parked.maximum-capacity": 0,
        "root.parked.maximum-applications": 10_000,
    }
    return {
        "yarn.log-aggregation-enable": True,
        "yarn.cluster.max-application-priority": 10,
        "yarn.node-attribute.fs-store.root-dir": f"file://{plan.folder}/data/node-attributes",
        "yarn.resourcemanager.connect.retry-interval.ms": 500,
        **_under("yarn.nodemanager", node_manager),
        **_under("yarn.scheduler.capacity", queues),
    }


def _mapreduce(plan: Plan) -> Values:
    history = {
        "address": plan.address("history.rpc"),
        "admin.address": plan.address("history.admin"),
        **_web(plan, "webapp.address", "webapp.https.address", "history"),
    }
    return {
        "mapreduce.framework.name": "yarn",
        "yarn.log.server.url": f"{plan.url('history')}/jobhistory/logs",
        **_under("mapreduce.jobhistory", history),
    }


def _name_node(plan: Plan, daemon: str) -> Values:
    return _web(plan, "dfs.namenode.http-address", "dfs.namenode.https-address", daemon)


def _resource_manager(plan: Plan, daemon: str) -> Values:
    values: Values = {key: plan.address(f"{daemon}.{key}") for key in RM_PORTS}
    values |= _web(plan, "webapp.address", "webapp.https.address", daemon)
    return _under("yarn.resourcemanager", values | {"hostname": "localhost"})


def _one_of_each(plan: Plan) -> Values:
    return {
        "fs.defaultFS": f"hdfs://{plan.address('namenode.rpc')}",
        **_name_node(plan, "namenode"),
        **_resource_manager(plan, "resourcemanager"),
    }


def _high_availability(plan: Plan) -> Values:
    """Each daemon's name is also its HA id. Shared folders stand in for journals and ZooKeeper."""
    name_nodes, resource_managers = plan.replicas("namenode"), plan.replicas("resourcemanager")
    recovery = {
        "ha.enabled": True,
        "ha.rm-ids": ",".join(resource_managers),
        "ha.automatic-failover.enabled": False,
        "cluster-id": "sandbox",
        "recovery.enabled": True,
        "store.class": (
            "org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore"
        ),
        "fs.state-store.uri": f"file://{plan.folder}/data/rm-state",
        "work-preserving-recovery.scheduling-wait-ms": 1000,
    }
    values: Values = {
        "fs.defaultFS": f"hdfs://{NAMESERVICE}",
        "dfs.nameservices": NAMESERVICE,
        f"dfs.ha.namenodes.{NAMESERVICE}": ",".join(name_nodes),
        "dfs.namenode.shared.edits.dir": f"file://{plan.folder}/data/edits",
        f"dfs.client.failover.proxy.provider.{NAMESERVICE}": (
            "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        ),
        **_under("yarn.resourcemanager", recovery),
    }
    for name in name_nodes:
        own = _name_node(plan, name) | {"dfs.namenode.rpc-address": plan.address(f"{name}.rpc")}
        values |= {f"{key}.{NAMESERVICE}.{name}": value for key, value in own.items()}
    for name in resource_managers:
        values |= {f"{key}.{name}": value for key, value in _resource_manager(plan, name).items()}
    return values


def _login(plan: Plan, service: str) -> Values:
    return {"principal": service_principal(service), "keytab": plan.keytab}


def _spnego(plan: Plan, service: str) -> Values:
    return {"type": "kerberos", **_under("kerberos", _login(plan, service))}


def _kerberos(plan: Plan) -> Values:
    web = _spnego(plan, "HTTP") | {
        "signature.secret.file": plan.secret_file,
        "token.validity": plan.cookie_lifetime,
    }
    hdfs = {"kerberos.principal": service_principal(SUPERUSER), "keytab.file": plan.keytab}
    values: Values = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.http.filter.initializers": (
            "org.apache.hadoop.security.AuthenticationFilterInitializer"
        ),
        "dfs.block.access.token.enable": True,
        "dfs.web.authentication.kerberos.principal": service_principal("HTTP"),
        **_under("hadoop.http.authentication", web),
        **_under("dfs.namenode", hdfs),
        **_under("dfs.datanode", hdfs),
        **_under("yarn.resourcemanager", _login(plan, "yarn")),
        **_under("yarn.nodemanager", _login(plan, "yarn")),
        **_under("mapreduce.jobhistory", _login(plan, "mapred")),
    }
    # A secure DataNode wants root's ports, unless it has SASL and TLS or is told to do without.
    if plan.tls:
        return values | {"dfs.data.transfer.protection": "authentication"}
    return values | {"ignore.secure.ports.for.testing": True}


def _tls(plan: Plan) -> Values:
    store = {"location": plan.keystore, "password": plan.secret, "type": "pkcs12"}
    policies = ("dfs.http.policy", "yarn.http.policy", "mapreduce.jobhistory.http.policy")
    return {
        **dict.fromkeys(policies, "HTTPS_ONLY"),
        **_under("ssl.server.keystore", store | {"keypassword": plan.secret}),
        **_under("ssl.server.truststore", store),
        **_under("ssl.client.truststore", store),
    }


def _kms(plan: Plan) -> Values:
    scheme, _, address = plan.url("kms").partition("://")
    login = _spnego(plan, "HTTP") if plan.kerberos else {}
    signing = {"signer.secret.provider": "file", "signature.secret.file": plan.secret_file}
    server = {
        "http.host": "localhost",
        "http.port": plan.port("kms.web"),
        "ssl.enabled": plan.tls,
        "key.provider.uri": f"jceks://file@{plan.folder}/data/kms.keystore",
        **_under("authentication", login | signing),
        # A DataNode and HttpFS decrypt for their WebHDFS clients.
        **_under(f"proxyuser.{SUPERUSER}", {"hosts": "*", "users": "*"}),
        **_under("proxyuser.httpfs", {"hosts": "*", "users": "*"}),
        **_under(f"proxyuser.{PROXY_USER}", {"hosts": "*", "users": "*"}),
    }
    operations = ("MANAGEMENT", "GENERATE_EEK", "DECRYPT_EEK", "READ")
    return {
        "hadoop.security.key.provider.path": f"kms://{scheme}@{address}/kms",
        **_under("hadoop.kms", server),
        **_under("default.key.acl", dict.fromkeys(operations, "*")),
    }


def _httpfs(plan: Plan) -> Values:
    values: Values = {
        "httpfs.http.hostname": "localhost",
        "httpfs.http.port": plan.port("httpfs.web"),
        "httpfs.ssl.enabled": plan.tls,
        "httpfs.hadoop.config.dir": plan.conf_dir,
        "httpfs.authentication.signature.secret.file": plan.secret_file,  # before 3.4
        **_under("hadoop.proxyuser.httpfs", {"hosts": "*", "groups": "*"}),
        **_under(f"httpfs.proxyuser.{PROXY_USER}", {"hosts": "*", "groups": "*"}),
    }
    if plan.kerberos:
        values |= _under("httpfs.authentication", _spnego(plan, "HTTP"))
        values |= _under("httpfs.hadoop.authentication", _spnego(plan, "httpfs"))
    return values
