# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# What the agent's last run has left behind.

module NodeCert
  class LastRun
    # The server's answer to the request for a catalog is the one that a diagnosis cannot ask for.
    NO_CATALOG = /Could not retrieve catalog from remote server: (Error \d{3} on SERVER: .*)/m
    MESSAGE = /^( *)(?:- | {2})message: (.*(?:\n(?:\1 {3}.*)?$)*)/

    def initialize(settings)
      @settings = settings
      @summary = settings['lastrunfile']
    end

    def age
      File.file?(@summary) ? (Time.now - File.mtime(@summary)).round : nil
    end

    # Whether the agent has run with its present certificate and settings, and why that run applied no catalog.
    def outcome
      has_run = newer?(@summary, @settings['hostcert'], @settings.path)
      return { 'has_run' => has_run, 'no_catalog' => nil } if !has_run || good?

      stopped_by_prerun? ? { 'has_run' => true, 'prerun_failed' => true } : { 'has_run' => true, 'no_catalog' => cause }
    rescue FileProblem
      { 'has_run' => false, 'no_catalog' => nil }
    end

    private

    def good?
      text = Files.read(@summary)
      !(text =~ /^ +config: *[^\s~]/ && text =~ /^ *resources:\r?\n(?: .*\n)*? +total: *[1-9]/).nil?
    end

    # That command is all that stands between converting a catalog and applying it.
    def stopped_by_prerun?
      !@settings['prerun_command'].to_s.empty? && Files.read(@summary) =~ /^ +convert_catalog:/
    end

    def newer?(path, *others)
      File.exist?(path) && others.all? { |other| !File.exist?(other) || File.mtime(other) <= File.mtime(path) }
    end

    # With `report = false`, any report is an earlier run's. From Puppet 7 on, a run that has timed its plugins has
    # got them, and so was accepted.
    def cause
      report = @settings['lastrunreport']
      return server_error(report) if newer?(report, @summary)

      had_plugins = Puppet.version.to_i >= 7 && !@settings['ignore_plugin_errors'] && Files.read(@summary) =~ /^ +plugin_sync:/
      had_plugins ? 'The agent keeps no report that would say why.' : nil
    end

    # The report is YAML of Ruby objects, which are not to be loaded.
    def server_error(path)
      messages = NodeCert.as_text(Files.read(path)).delete("\r").scan(MESSAGE).map { |_indent, text| text.split.join(' ') }
      error = messages.map { |text| text[NO_CATALOG, 1] }.compact.first
      error && error.sub(/['"]\z/, '').gsub("''", "'")[0, 400]
    rescue FileProblem
      nil
    end
  end
end
