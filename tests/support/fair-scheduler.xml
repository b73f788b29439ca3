<?xml version="1.0"?>
<!-- The sandbox's three queues. A job that names none goes to a queue made for its user. -->
<allocations>
  <queueMaxAMShareDefault>0.7</queueMaxAMShareDefault>
  <queue name="default"/>
  <queue name="narrow"><maxRunningApps>1</maxRunningApps></queue>
  <queue name="parked"><maxResources>0 mb, 0 vcores</maxResources></queue>
</allocations>
