"""What the tests' sandboxes have in common."""

# Most of a test job's CPU goes on starting JVMs. These flags change nothing but that.
QUICK_CONTAINERS = {
    "yarn.nodemanager.admin-env.JDK_JAVA_OPTIONS": (
        "-XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:+UnlockDiagnosticVMOptions "
        "-XX:-BytecodeVerificationRemote"
    ),
}
