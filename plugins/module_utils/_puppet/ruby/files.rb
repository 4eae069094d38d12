# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Read the agent's files without hanging on one or swallowing it whole. The evidence is that of _node/material.py.

# The script lives for a second, and nearly all that it allocates stays in use. Collecting would take a fifth of that.
GC.disable
# Ruby would parse the system's CAs as it loads OpenSSL. The agent does not trust them for its server.
ENV['SSL_CERT_FILE'] = File::NULL

require 'json'
require 'openssl'

module NodeCert
  # A step cannot be taken. The message is for the operator.
  class Refusal < StandardError; end

  # The state is missing, unreadable, not_a_file, too_large or damaged.
  class FileProblem < StandardError
    attr_reader :state

    def initialize(state, message)
      super(message)
      @state = state
    end
  end

  module Files
    MIB = 1024 * 1024
    CRL_LIMIT = 64 * MIB

    def self.read(path, limit = MIB)
      status = File.stat(path)
      raise FileProblem.new('not_a_file', "#{path} is not a regular file") unless status.file?
      if status.size > limit
        raise FileProblem.new('too_large', "#{path} is larger than the limit of #{limit / MIB} MiB")
      end

      File.open(path, 'rb') { |file| file.read(limit) || '' }
    rescue Errno::ENOENT, Errno::ENOTDIR
      raise FileProblem.new('missing', "#{path} does not exist")
    rescue Errno::EACCES
      raise FileProblem.new('unreadable', "#{path} may not be read by this login")
    rescue SystemCallError => e
      raise FileProblem.new('not_a_file', "#{path} cannot be read: #{e.class.new.message}")
    end

    def self.read_if_there(path, limit = MIB)
      read(path, limit)
    rescue FileProblem => e
      raise unless e.state == 'missing'
    end

    # The agent reads its passfile in text mode.
    def self.password(path)
      read_if_there(path) && File.read(path)
    end

    def self.digest(path)
      Pem.sha256(read(path, CRL_LIMIT))
    rescue FileProblem
      nil
    end

    # A file that is missing or damaged has no fields.
    def self.read_json(path)
      value = JSON.parse(read(path).force_encoding('UTF-8'))
      value.is_a?(Hash) ? value : {}
    rescue FileProblem, JSON::ParserError
      {}
    end

    def self.list(folder)
      (Dir.entries(folder) - %w[. ..]).sort
    rescue SystemCallError
      []
    end

    # The block turns the file's content into the evidence's field.
    def self.examine(path, field, limit = MIB)
      { 'path' => path, 'state' => 'present', 'problem' => nil, field => yield(read(path, limit)) }
    rescue FileProblem => e
      problem = e.state == 'damaged' ? "#{path} is unusable: #{e.message}" : e.message
      { 'path' => path, 'state' => e.state, 'problem' => problem, field => nil }
    end
  end
end
