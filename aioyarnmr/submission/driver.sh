# Runs a `hadoop jar` driver as the one map task of a launcher job.
# Arguments: "kerberos" or "simple", the heap in MB, the jar's file name, the main class or "", then
# the driver's own.
security=$1 heap=$2 jar=job.jar/$3 main=$4
shift 4
logs=${LOG_DIRS%%,*}

# YARN starts a preempted container again, whatever the limit on attempts says.
if [[ $mapreduce_task_attempt_id != *_0 ]]; then
    echo "The launcher was restarted. Its driver is not, as it may have done its work." >&2
    exit 1
fi

# The node's site files, each followed by the client's settings.
mkdir aioyarnmr-conf
for site in core hdfs yarn mapred; do
    cat >"aioyarnmr-conf/$site-site.xml" <<XML
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
<xi:include href="file://$HADOOP_CONF_DIR/$site-site.xml"><xi:fallback/></xi:include>
<xi:include href="file://$PWD/aioyarnmr-site.xml"/>
</configuration>
XML
done
cat >aioyarnmr-conf/log4j.properties <<'LOG4J'
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
LOG4J

if [[ $security == simple ]]; then
    export HADOOP_USER_NAME=$USER
    unset HADOOP_TOKEN_FILE_LOCATION  # the launcher's own tokens must not pass to its children
elif [[ $(id -un) != "$USER" ]]; then
    # This node runs every container as one account, whose home and staging folder Java would use.
    # The servers go by the tokens, so this impersonates nobody.
    export HADOOP_PROXY_USER=$USER
fi
[[ $(locale charmap 2>/dev/null) == UTF-8 ]] || export LC_ALL=C.UTF-8  # or Java garbles arguments

# RunJar would put a manifest's class before the one that was asked for.
start=(org.apache.hadoop.util.RunJar "$jar" ${main:+"$main"})
[[ -f job.jar/${main//./\/}.class ]] && start=("$main")

"$JAVA_HOME/bin/java" "-Xmx${heap}m" "-Djava.io.tmpdir=$PWD/tmp" \
    -cp "$PWD/aioyarnmr-conf:$CLASSPATH" "${start[@]}" "$@" \
    </dev/null >"$logs/driver.out" 2>"$logs/driver.err"
