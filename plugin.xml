<library path="src">
  <class name="Memory" type="memory_layer.rqt.plugin.MemoryPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>A robot's events, tasks, cases and health, from memory_layer.</description>
    <qtgui>
      <group>
        <label>Robot Tools</label>
        <icon type="theme">folder</icon>
      </group>
      <label>Memory</label>
      <icon type="theme">document-open-recent</icon>
      <statustip>A robot's events, tasks, cases and health.</statustip>
    </qtgui>
  </class>
</library>
